#!/bin/sh
# Installs Debian packages, with the host's mirror ($APT_MIRROR) and CA file where fairlane passed them on.
set -eu
export DEBIAN_FRONTEND=noninteractive
here=$(dirname "$0")
. /etc/os-release

options="-o APT::Update::Error-Mode=any"
[ ! -f "$here/host-ca.crt" ] || options="$options -o Acquire::https::CaInfo=$here/host-ca.crt"

if [ "$ID" = debian ] && [ -n "${APT_MIRROR:-}" ] && ! grep -rqsF "${APT_MIRROR%/}" /etc/apt/sources.list*; then
    echo "deb $APT_MIRROR $VERSION_CODENAME main" >"$here/mirror.list"
    mirror="-o Dir::Etc::SourceList=$here/mirror.list -o Dir::Etc::SourceParts=-"
    # The host's mirror may carry only the host's own release.
    if apt-get $options $mirror update; then options="$options $mirror"; fi
fi

mkdir -p /usr/share/man/man1 # slim images lack it, and the JDK's packages need it
apt-get $options update
apt-get $options install -y --no-install-recommends ca-certificates "$@"
apt-get clean
rm -rf /var/lib/apt/lists/* "$here/mirror.list"

# Programs do not run as root, yet root's cache is mounted under its home.
chmod 755 /root
