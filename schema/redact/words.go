package redact

import (
	"strings"
	"sync"
)

// The words of logs and error messages, the names of common programs, and default passwords.
const commonWords = `a about access account active adguard admin administrator after again all allowed already an and any api app application
are as at attempt auth authelia authentik available backup bad be been before blank bookstack bucket but by cache can cannot
certificate change changed changeit changeme check client cloud cluster code config configured connect connected connection container
context could create created data database debian debug default define delete demo denied deprecated dev development device dial did
directory disabled disk docker does domain done download editor elastic email empty enabled enter error example exists exit expected expired
failed failure false file firefly folder for forbidden forgejo found frigate from gateway generated get ghost gitea gitlab grafana group guest has have
health hello hidden home homeassistant homelab host http https if illegal image immich in incorrect index influx influxdb info input insecure internal invalid is it
jellyfin jenkins joplin key keycloak length library linux listen loaded local localhost login mail main malformed manager mariadb master matrix may mealie media
memory message miniflux minio minioadmin mismatch missing mongo mongodb monitor mosquitto mqtt must mysql name needs network new nextcloud nginx no node none
not nothing null of office ok on only open operation operator or owncloud paperless parse pass passwd password path permission photoprism photos pihole please plex
port portainer postgres postgresql private process production prometheus provided proxmox proxy public queue rabbitmq radarr raspberry read ready received redis refresh
refused rejected remote request required reset response revoked root running sample saved secret secure security see server service session set settings share should
signature sonarr start started status stopped storage string success successful super support synapse syntax system temp test testing that the this
timeout to token too traefik true ubuntu unable unauthorized undefined unexpected unifi unknown unset unsupported update updated upload use used user username
using valid value vault vaultwarden version video viewer volume warning was web welcome when wiki will with wordpress worker write wrong yes you your zabbix`

var commonWordSet = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(commonWords) {
		set[word] = true
	}
	return set
})

func commonWord(word string) bool {
	return len(word) < unmistakableBytes && all(word, isLetter) && commonWordSet()[strings.ToLower(word)]
}

// noSecret reports whether a value says that there is no secret, or where it is kept.
func noSecret(value string) bool {
	if len(value) > lookahead {
		return false
	}
	switch bare := strings.Trim(value, "<>()[]*_."); {
	case bare == "", value == "~", value == "-", value == "?", value == "%s", value == "{}", len(bare) <= 3 && all(bare, isDigit):
		return true
	case oneOf(bare, "null", "nil", "none", "true", "false", "yes", "no", "on", "off", "undefined", "unset", "empty", "not set", "required",
		"missing", "invalid", "expired", "enabled", "disabled", "redacted", "hidden", "masked", "filtered", "removed", "scrubbed", "sensitive", "n/a"):
		return true
	case hasAnyPrefix(value, "${", "$(", "{{", "{$", "{env.", "%(", "%env(", "$__", "!secret", "!env_var", "!include", "!vault", "os.environ", "process.env", Mark+"…"):
		// ${PASSWORD:-hunter2} holds one all the same.
		_, fallback, _ := strings.Cut(value, ":-")
		return len(fallback) <= len("}") || fallback[0] == '$'
	case value[0] == '{' && strings.HasSuffix(value, "}"):
		return all(value[1:len(value)-1], func(c byte) bool { return isUpper(c) || c == '_' })
	case value[0] == '$':
		return all(value[1:], func(c byte) bool { return isUpper(c) || c == '_' }) || all(value[1:], isDigit)
	default:
		return IsPath(value)
	}
}

// IsPath tells a path from base64 that begins with a slash.
func IsPath(value string) bool {
	top, _, deeper := strings.Cut(strings.TrimPrefix(value, "/"), "/")
	return hasAnyPrefix(value, "./", "../", "~/", "file:/") || at(value, 0) == '/' && deeper && len(top) > 2 && all(top, isLower)
}

// Generated reports whether a value that has no telling name looks like a password or a token.
func Generated(value string) bool { return generated(value, 10) }

// generated reports whether a word looks made by a random generator, or chosen as a password, and
// not like a word, a name in code, a number with a unit or an address.
func generated(word string, minBytes int) bool {
	if len(word) < minBytes || IsPath(word) || strings.Contains(word, "://") || strings.ContainsAny(word, " \t") {
		return false
	}
	var letters, digits, changes, dots int
	for i := range len(word) {
		switch c := word[i]; {
		case isDigit(c):
			digits++
		case c == '.' || c == ':':
			dots++
		case isLetter(c):
			letters++
			if isUpper(c) && isLower(at(word, i-1)) {
				changes++
			}
		}
	}
	if dots > 0 && len(word)/dots < 12 && changes == 0 {
		return false
	}
	return digits > 0 && letters > 2 || changes > 0 && changes*5 >= letters
}
