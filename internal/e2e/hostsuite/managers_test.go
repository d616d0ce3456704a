package hostsuite

import (
	"os"
	"testing"

	"labhand/internal/e2e/rig"
)

// withoutDpkg makes the lab's Debian pass for another distribution.
const withoutDpkg = "mv /var/lib/dpkg/status /var/lib/dpkg/status.away\n"

func TestDnf(t *testing.T) {
	if os.Getenv("LABHAND_TEST_DNF") == "" {
		t.Skip("SKIPPED: LABHAND_TEST_DNF is not set")
	}
	t.Parallel()
	lab := rig.BootWith(t, "LAB_PACKAGES=dnf,createrepo-c,rpm")
	lab.Sh(t, withoutDpkg+`mkdir -p /srv/rpm /etc/yum.repos.d /etc/dnf/vars; cd /srv/rpm; echo 1 >/etc/dnf/vars/releasever
		long=vault-data-with-a-name-so-long-that-dnf-has-to-break-the-row-of-its-table
		pack() { # NAME VERSION [HEADER]
			printf 'Name: %s\nVersion: %s\nRelease: 1\nSummary: x\nLicense: x\nBuildArch: noarch\n%b\n%%description\nx\n%%install\nmkdir %%{buildroot}/etc; echo %s >%%{buildroot}/etc/%s.conf\n%%files\n%%config(noreplace) /etc/%s.conf\n' \
				$1 $2 "${3:-}" $2 $1 $1 >/tmp/x.spec
			rpmbuild --quiet -bb -D '_rpmdir /srv/rpm' /tmp/x.spec
		}
		pack vault 1.0; pack plain 1.0; pack aged 1.0; rpm -i noarch/*; echo edited >/etc/vault.conf
		pack vault 1.1 "Requires: $long"; pack $long 1.1; pack plain 2.0 'Epoch: 3\nObsoletes: aged'
		createrepo_c -q .
		echo '<updates><update type="security" status="stable"><id>LAB-1</id><title>x</title><pkglist><collection>
			<package name="vault" version="1.1" release="1" epoch="0" arch="noarch"><filename>vault-1.1-1.noarch.rpm</filename></package>
			</collection></pkglist></update></updates>' >/tmp/updateinfo.xml
		modifyrepo_c /tmp/updateinfo.xml repodata
		printf '[lab]\nname=lab\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' >/etc/yum.repos.d/lab.repo`)
	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	agent.Change(t, "host_updates_refresh", "").Want(t, `{"updates": 2, "security": 1}`)
	agent.Call(t, "host_updates", "").Want(t, `{"manager": "dnf", "lists_age_hours": "<1", "items": [
		{"name": "vault.noarch", "installed": "1.0-1", "available": "1.1-1", "security": true}, {"name": "plain.noarch", "available": "3:2.0-1", "security": null}]}`)
	agent.Change(t, "host_upgrade", `{"only": "security"}`).Want(t, `{"packages": 2, "unexpected": null, "kept_configs": ["/etc/vault.conf"]}`)
	lab.Sh(t, "rpm -q vault-1.1 plain-1.0; grep edited /etc/vault.conf")
	agent.Change(t, "host_upgrade", "").Want(t, `{"packages": 2, "unexpected": null}`)
	lab.Sh(t, "rpm -q plain-2.0 && ! rpm -q aged")
}

func TestApk(t *testing.T) {
	program := os.Getenv("LABHAND_TEST_APK")
	if program == "" {
		t.Skip("SKIPPED: LABHAND_TEST_APK is not set")
	}
	t.Parallel()
	lab := rig.Boot(t)
	// With no sign of systemd, the upgrade is detached as on Alpine.
	lab.Sh(t, withoutDpkg+`mv /run/systemd/system /run/systemd/away
		printf '#!/bin/sh\nexec `+lab.Install(t, program)+` --allow-untrusted "$@"\n' >/usr/local/bin/apk; chmod +x /usr/local/bin/apk
		arch=$(apk --print-arch); mkdir -p /srv/apk/$arch /etc/apk /var/cache/apk; cd /srv/apk/$arch; echo /srv/apk >/etc/apk/repositories
		pack() { # NAME VERSION [LINE]
			rm -rf /tmp/p; mkdir -p /tmp/p/etc; echo $2 >/tmp/p/etc/$1.conf
			tar -C /tmp/p --format=pax --pax-option=APK-TOOLS.checksum.SHA1:=$(sha1sum </tmp/p/etc/$1.conf | cut -c-40) -c etc | gzip >/tmp/data.gz
			printf 'pkgname = %s\npkgver = %s\narch = %s\nsize = 1\ndatahash = %s\n%s\n' $1 $2 $arch $(sha256sum </tmp/data.gz | cut -c-64) "${3:-#}" >/tmp/p/.PKGINFO
			{ tar -C /tmp/p -b1 -c .PKGINFO | head -c -1024 | gzip; cat /tmp/data.gz; } >$1-$2.apk
			apk index -q -o APKINDEX.tar.gz *.apk
		}
		pack vault 1.0-r0; apk add -q --initdb vault; echo edited >/etc/vault.conf
		pack vault-data 1.1-r0; pack vault 1.1-r0 'depend = vault-data'`)
	agent := rig.Launch(t, lab.Setup(rig.Host{}))
	agent.Change(t, "host_updates_refresh", "").Want(t, `{"updates": 1, "security": null}`)
	agent.Call(t, "host_updates", "").Want(t, `{"manager": "apk", "security": null, "items": [{"name": "vault", "installed": "1.0-r0", "available": "1.1-r0"}]}`)
	agent.Call(t, "host_upgrade", `{"only": "security"}`).Fails(t, "invalid: .*only=all")
	agent.Change(t, "host_upgrade", "").Want(t, `{"packages": 2, "unexpected": null, "kept_configs": ["/etc/vault.conf"]}`)
	lab.Sh(t, `apk info -v | grep vault-1.1-r0; grep edited /etc/vault.conf; test "$(cat /etc/apk/world)" = vault`)
}
