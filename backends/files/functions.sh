# POSIX sh, with only those options that GNU and busybox share. The statuses from 70 are named in files.go.
umask 022
FORMAT=%f/%u/%g/%U/%G/%s/%Y/%i/%d
OLD=/proc/self/fd/4 NEW=/proc/self/fd/5

# need PROGRAM... stops for want of one. In a pipe or a substitution, its absence would look like an empty answer.
need() {
	for program; do command -v "$program" >/dev/null || { echo "$program is not installed" >&2 && exit 127; }; done
}

# resolve PATH sets $real to the path without links or dots. Parts that do not exist are kept.
resolve() {
	real='' rest=$1 links=0
	while [ -n "$rest" ]; do
		part=${rest%%/*}
		case $rest in */*) rest=${rest#*/} ;; *) rest= ;; esac
		case $part in
		'' | .) ;;
		..) real=${real%/*} ;;
		*)
			if [ -L "$real/$part" ]; then
				[ $((links += 1)) -le 40 ] || exit 74
				to=$(readlink "$real/$part" && echo .) || exit
				case $to in /*) real= ;; esac
				rest=${to%?.}/$rest
			else
				real=$real/$part
			fi
			;;
		esac
	done
	real=${real:-/}
}

# foreign PATH stops in the state or credentials of any labhand, wherever that keeps them.
foreign() {
	up=$1
	while [ -n "$up" ]; do
		[ -f "$up/format" ] && [ -f "$up/reserve" ] && exit 71
		[ -f "$up/format" ] && [ -d "$up/audit" ] && exit 71
		[ "${up##*/}" = credentials ] && [ -f "${up%/*}/mcp-servers.yaml" ] && exit 71
		up=${up%/*}
	done
}

# locate PATH prints the resolved path, its nearest part that exists, the account's rights, and that part's status.
locate() {
	resolve "$1"
	printf '%s\0' "$real"
	foreign "$real"
	near=$real
	while [ ! -e "$near" ]; do near=${near%/*} near=${near:-/}; done
	rights=
	[ -r "$near" ] && rights=r
	[ -x "$near" ] && rights=${rights}x
	[ -w "$near" ] && rights=${rights}w
	[ -w "${near%/*}/" ] && rights=${rights}d
	printf '%s\0' "$near" "$rights"
	stat -c "$FORMAT" "$near"
}

# holds LINK PATH stops unless the kernel says that what is open is at that path.
holds() { need readlink && [ "$(readlink "$1" && echo .)" = "$2
." ] || exit 70; }

# enter DIR makes it the working directory, which no later swap can move.
enter() {
	[ -e "$1" ] && [ ! -x "$1" ] && echo 'Permission denied' >&2 && exit 1
	cd "$1" || exit
	holds /proc/self/cwd "$1"
	foreign "$1"
}

# pin FILE opens a regular file as $OLD.
pin() {
	[ -L "$1" ] && exit 70
	[ -e "$1" ] && [ ! -f "$1" ] && exit 70
	exec 4<"$1" || exit
	holds $OLD "$1"
	[ -f $OLD ] || exit 70
	foreign "${1%/*}"
}

# blocks FIRST COUNT prints blocks of 4096 bytes of the pinned file.
blocks() {
	{ complaint=$(dd if=$OLD bs=4096 skip="$1" count="$2" 2>&1 >&6); } 6>&1 && return
	echo "${complaint%%
*}" >&2
	exit 1
}

# unpacked_size MOST prints how large the pinned gzip file is, after a line "damaged" if it is.
unpacked_size() {
	need gzip head tail wc
	{ { gzip -dc <$OLD 2>/dev/null; [ $? != 1 ] || echo damaged >&6; } | head -c "$1" | wc -c; } 6>&1
}

unpacked() { gzip -dc <$OLD 2>/dev/null | tail -c +"$(($1 + 1))" | head -c "$2"; }

# entries MARK FIND-ARGUMENTS prints the status, name and link of what find finds here.
entries() {
	need find stat
	mark=$1 && shift
	QUOTING_STYLE=literal find "$@" -exec stat -c "$mark$FORMAT/%n$mark%N" {} +
}

# probe DIR EXCEPT names each mount under a directory, and then touches it.
probe() {
	need grep
	grep -F " ${1%% *}" /proc/self/mountinfo | while read -r _ _ _ _ point _; do
		case $point in *\\*) point=$(printf %b "$point") ;; esac
		case $point in "$1"$2) ;; "$1"/*) printf '%s\n' "$point" && [ -e "$point" ] ;; esac
	done
	true
}

# candidates TEXT FIND-TESTS prints what the tests print, the other files here that hold a text, and what could not be read.
candidates() {
	need find grep
	text=$1 && shift
	find . "$@" -type f -exec grep -liF -e "$text" {} + 2>&1
	true
}

# matches TEXT BEFORE prints the lines of its input that hold a text, and those before them, numbered.
matches() {
	grep -naiF -B "$2" -e "$1"
	[ $? -le 1 ]
}

has() { need sha256sum && sum=$(sha256sum <"$1") && [ "${sum%% *}" = "$2" ]; }

# stage TEMPORARY SHA256 writes the output of the function content to a new, private file, open as $NEW.
stage() {
	temporary=./$1
	trap 'rm -f "$temporary" "$temporary.old"' EXIT
	umask 077 && set -C
	exec 5>"$temporary" || exit
	set +C
	content | cat >&5 && flush $NEW && has $NEW "$2" || exit
}

flush() { dd if=/dev/null of="$1" conv=notrunc,fsync 2>/dev/null || { echo 'it could not be synced to the disk' >&2 && false; }; }

# rename FROM TO never moves into a directory that has taken the place of TO, where mv can see to that.
rename() {
	if mv --help 2>&1 | grep -q -e '-T'; then mv -fT "$1" "$2"; else [ ! -d "$2" ] && mv -f "$1" "$2"; fi
}

settle() { sync . 2>/dev/null || true; }

# overwrite FUNCTION SIZE writes into the pinned file itself. It frees no space before it has written.
overwrite() {
	"$1" | cat 1<>$OLD && dd if=/dev/null of=$OLD bs=1 seek="$2" conv=fsync 2>/dev/null
}

# mounted PATH tells whether the file is mounted alone, as into a container. It sets $way to how it must be written.
# A mount names its source within a file system or subvolume, so one of the same name may be this file too.
mounted() {
	need sed cat grep
	escaped=$(printf %s "$1" | sed 's/\\/\\134/g; s/ /\\040/g; s/	/\\011/g')
	way=$(cat /proc/[0-9]*/mountinfo 2>/dev/null | grep -F -e "/${escaped##*/} " -e "/${escaped##*/}//deleted " | {
		found=rename
		while read -r _ _ _ source point _; do
			case $escaped in "$point" | *"${source%//deleted}") found=in-place && break ;; *) found=same-inode ;; esac
		done
		echo $found
	})
	[ "$way" = in-place ]
}

# replace PATH TEMPORARY OLD-SHA256 OLD-SIZE NEW-SHA256 NEW-SIZE needs the functions content and former.
replace() {
	name=./${1##*/} dir=${1%/*}
	enter "${dir:-/}"
	pin "$1"
	has $OLD "$3" || exit 72
	was=$(stat -L -c '%u:%g %a' $OLD) || exit
	if ! mounted "$1" || [ -w . ]; then stage "$2" "$5"; fi
	if [ "$way" != in-place ]; then
		chown "${was% *}" $NEW 2>/dev/null
		chmod "${was#* }" $NEW || exit
		# A new inode will do only if it is a full copy, and nothing else refers to the old one.
		cp --attributes-only --preserve=mode,ownership,xattr $OLD $NEW 2>/dev/null &&
			[ "$(stat -L -c '%u:%g %a' $NEW) $(stat -L -c %h $OLD)" = "$was 1" ] && [ -r /proc/1/mountinfo ] || way=same-inode
	fi
	has $OLD "$3" && [ "$name" -ef $OLD ] || exit 72
	case $way in
	rename) rename "$temporary" "$name" || exit ;;
	same-inode)
		# The copy stands in under the file's name while the inode is rewritten under another.
		true 1<>$OLD && ln "$name" "$temporary.old" && [ "$temporary.old" -ef $OLD ] && rename "$temporary" "$name" || exit
		rewrite "$4" "$6"
		status=$?
		[ $status = 73 ] || rename "$temporary.old" "$name" || exit 73
		[ $status = 0 ] || exit $status
		;;
	in-place) true 1<>$OLD && rewrite "$4" "$6" || exit ;;
	esac
	settle
}

# rewrite OLD-SIZE NEW-SIZE overwrites the pinned file, and goes back if that fails.
rewrite() {
	if overwrite content "$2"; then status=0; elif overwrite former "$1"; then status=1; else return 73; fi
	# Writing clears the set-id bits.
	[ "$(stat -L -c %a $OLD)" = "${was#* }" ] || chmod "${was#* }" $OLD
	return $status
}

# descend DIR makes a directory in the present one, with the same owner if it may, and enters it.
descend() {
	owner=$(stat -c %u:%g .) && mkdir "./${1##*/}" || exit
	cd "./${1##*/}" || exit
	holds /proc/self/cwd "$1"
	chown "$owner" . 2>/dev/null || true
}

# vacate NAME removes an empty directory from the present one.
vacate() { [ ! -d "./$1" ] || rmdir "./$1" || exit; }

# create NAME TEMPORARY SHA256 MODE OWNER makes a file in the present directory. OWNER may be empty.
create() {
	stage "$2" "$3"
	chown "${5:-$(stat -c %u:%g .)}" $NEW 2>/dev/null
	chmod "$4" $NEW || exit
	# A link is made only where nothing is. Some file systems have none.
	if ! ln -T "$temporary" "./$1" 2>/dev/null; then
		[ -e "./$1" ] || [ -L "./$1" ] && exit 72
		mv -n "$temporary" "./$1" || exit
	fi
	[ "./$1" -ef $NEW ] || [ ! -e "$temporary" ] || exit 72
	settle
}

# remove PATH SHA256
remove() {
	dir=${1%/*}
	enter "${dir:-/}"
	pin "$1"
	has $OLD "$2" || exit 72
	rm -f "./${1##*/}" || exit
	settle
}

# empty PATH INODE cuts a file to nothing, and prints the blocks that it took.
empty() {
	pin "$1"
	[ "$(stat -L -c %i $OLD)" = "$2" ] || exit 72
	stat -L -c '%b %B' $OLD && true >$OLD
}

# unmake DIR removes a directory if it is empty.
unmake() { (dir=${1%/*} && enter "${dir:-/}" && rmdir "./${1##*/}") 2>/dev/null || true; }

# permit PATH INODE OWNER MODE changes a file or a directory, and prints a dot. OWNER or MODE may be empty.
permit() {
	if [ -d "$1" ]; then enter "$1" && held=.; else pin "$1" && held=$OLD; fi
	[ "$(stat -L -c %i $held)" = "$2" ] || exit 72
	[ -z "$3" ] || chown "$3" $held || exit
	[ -z "$4" ] || chmod "$4" $held || exit
	printf .
}

# number passwd|group NAME prints the id of an account or a group, or nothing.
number() {
	{ getent "$1" "$2" 2>/dev/null || cat "/etc/$1"; } | while IFS=: read -r name _ id _; do
		[ "$name" != "$2" ] || { echo "$id" && break; }
	done
}

programs() {
	need stat readlink dd find grep sed head tail wc cat gzip sha256sum cp ln mv rm mkdir chown chmod
	[ -e /proc/self/cwd ] || { echo '/proc is not mounted' >&2 && exit 1; }
}
