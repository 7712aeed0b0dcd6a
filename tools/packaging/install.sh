#!/bin/sh
# Puts clshim under $DESTDIR$PREFIX, or takes it away again.
# Usage: install.sh install BUILD-FOLDER | install.sh uninstall
set -eu

# Only some shells expand the tilde in `make PREFIX=~/.local`.
case $PREFIX in
\~ | \~/*) PREFIX=$HOME${PREFIX#\~} ;;
/* | "") ;;
*) echo "PREFIX must be an absolute path, not '$PREFIX'" >&2 && exit 2 ;;
esac
PREFIX=${PREFIX%/}
root=${DESTDIR-}$PREFIX
build=${2-}

# The three programs look for each other in ../bin and ../lib, so those folders cannot be chosen.
each_file() {
    "$1" 755 "$build/clshim" bin/clshim
    "$1" 644 "$build/libclshim.so" lib/libclshim.so
    "$1" 644 "$build/libclshim-trace.so" lib/libclshim-trace.so
    "$1" 644 "$build/man/clshim.1" share/man/man1/clshim.1
    "$1" 644 "$build/man/clshim.7" share/man/man7/clshim.7
    "$1" 644 tools/packaging/completion.bash share/bash-completion/completions/clshim
}

# install(1) unlinks the old file first, so processes that have the old library mapped live on.
# A build without LTTng has no provider.
put() {
    [ -e "$2" ] || [ "$3" != lib/libclshim-trace.so ] || return 0
    install -D -m "$1" "$2" "$root/$3"
}

remove() {
    rm -f "$root/$3"
}

put_documents() {
    rm -rf "$root/share/doc/clshim"
    find . -maxdepth 3 -type f \( -path ./README.md -o -path './docs/*' \) | while read -r page; do
        put 644 "$page" "share/doc/clshim/$page"
    done
}

refresh_library_cache() {
    if [ -z "${DESTDIR-}" ] && [ "$(id -u)" = 0 ]; then
        PATH=$PATH:/usr/sbin:/sbin ldconfig || echo "ldconfig failed; the files are as they should be." >&2
    fi
}

advise() {
    found=$(LD_TRACE_LOADED_OBJECTS=1 LD_PRELOAD=libclshim.so /bin/sh 2>/dev/null |
        sed -n 's/^.libclshim\.so => \(.*\) (0x.*/\1/p')
    if cmp -s "$found" "$root/lib/libclshim.so"; then
        echo "Installed under $PREFIX. Try: LD_PRELOAD=libclshim.so ./app"
    else
        echo "Installed under $PREFIX. The dynamic linker does not look there first, so give the whole path:"
        echo "  LD_PRELOAD=$PREFIX/lib/libclshim.so ./app"
    fi
}

case $1 in
install)
    each_file put
    put_documents
    refresh_library_cache
    [ -n "${DESTDIR-}" ] || advise
    ;;
uninstall)
    each_file remove
    rm -rf "$root/share/doc/clshim"
    refresh_library_cache
    ;;
esac
