package redact

import "strings"

// A label is what a name says of the value that follows it.
type label int

const (
	unlabelled label = iota
	// maybeSecret labels many harmless things too, so the value has to look random.
	maybeSecret
	cookies
	token
	// password is chosen by a person, and so may look like anything.
	password
)

// SecretName reports whether a variable, label or setting with this name is likely to hold a secret.
func SecretName(name string) bool {
	l := labelOf(name)
	return l >= token || l == maybeSecret && qualified(name)
}

// qualified tells APP_KEY and smtp.auth from key and auth.
func qualified(name string) bool {
	last := lastPart(name)
	return len(last) < len(strings.TrimLeft(name, "-")) && !isAlnum(at(name, len(name)-len(last)-1)) && oneOf(last, "key", "salt", "auth")
}

// lastPart is the last word of a name in snake, kebab or camel case.
func lastPart(name string) string {
	i := len(name)
	for i > 0 && isAlnum(name[i-1]) {
		if i--; isUpper(name[i]) && isLower(at(name, i-1)) {
			break
		}
	}
	return name[i:]
}

// labelOf goes by how a name ends: PASSWORD_FILE and token_id hold no secret.
func labelOf(name string) label {
	for name != "" && !isLetter(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	if len(name) < 2 {
		return unlabelled
	}
	// Most words are turned away by their last two letters.
	switch string([]byte{name[len(name)-2] | 0x20, name[len(name)-1] | 0x20}) {
	case "rd", "wd", "se", "ss", "pw", "et", "en", "al", "ls", "ey", "sk", "sh", "df", "th", "on", "ie", "lt", "ta", "id", "ig", "re", "ty", "ys", "ns":
	default:
		return unlabelled
	}
	var buffer [24]byte
	n := len(buffer)
	for i := len(name) - 1; i >= 0 && n > 0; i-- {
		if isAlnum(name[i]) {
			n--
			buffer[n] = name[i] | 0x20
		}
	}
	l := labelOfEnding(string(buffer[n:]), lastPart(name))
	if l != unlabelled && describes(name) {
		return unlabelled
	}
	return l
}

// labelOfEnding takes the end of a name in lower case and without separators, and its last word.
func labelOfEnding(flat, last string) label {
	switch {
	case hasAnySuffix(flat, "password", "passwd", "passphrase", "requirepass", "rootpass", "dbpass", "adminpass", "masterauth", "rootpw", "bindpw",
		"passwordhash", "passhash", "pwhash", "passwordpbkdf", "rocommunity", "rwcommunity", "snmpcommunity"):
		return password
	case oneOf(last, "pass", "pwd", "pw", "psk"):
		if hasAnySuffix(flat, "proxypass", "cgipass", "wsgipass", "grpcpass", "oldpwd", "askpass") {
			return unlabelled
		}
		return password
	case hasAnySuffix(flat, "pagetoken", "nexttoken", "continuationtoken", "cancellationtoken", "publickey", "pubkey", "hostkey", "cachekey",
		"sortkey", "primarykey", "foreignkey", "partitionkey", "routingkey", "idempotencykey", "gpgkey"):
		return unlabelled
	case hasAnySuffix(flat, "secret", "token", "credential", "credentials", "authorization", "apikey", "accesskey", "secretkey", "secretkeybase",
		"privatekey", "privkey", "sharedkey", "authkey", "appkey", "encryptionkey", "masterkey", "licensekey", "signingkey", "passkey", "setupkey",
		"unsealkey", "accountkey", "networkkey", "clientkeydata", "passwordsalt"):
		return token
	case flat == "cookie" || flat == "setcookie" || flat == "httpcookie":
		return cookies
	case oneOf(last, "key", "keys", "apikeys", "tokens", "auth", "salt", "sid", "sig", "signature", "cookie") || hasAnySuffix(flat, "phpsessid", "jsessionid"):
		return maybeSecret
	default:
		return unlabelled
	}
}

// describes reports whether a name such as has_token or --no-password is about a secret, and holds none.
func describes(name string) bool {
	name = strings.TrimLeft(name, "-")
	n := 1
	for n < len(name) && isLetter(name[n]) && (!isUpper(name[n]) || !isLower(name[n-1])) {
		n++
	}
	return n < len(name) && oneOf(name[:n], "has", "is", "no", "use", "ask", "skip", "allow", "enable", "disable", "require", "max", "min", "num")
}
