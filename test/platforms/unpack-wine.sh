#!/usr/bin/env bash
# Unpacks Debian 13's Wine 10 into a directory, with the C library that it needs, and installs nothing.
# Debian 12's own Wine 8 runs neither Node 26, tsc, rolldown nor npm's shims. Usage: unpack-wine.sh FOLDER
set -euo pipefail
rm -rf "$1"
mkdir -p "$1"/apt/{lists/partial,none}
target=$(realpath "$1")
cd "$target/apt"

apt-get -qq update
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources
touch status
as_debian_13=(-qq -o "Dir::Etc::SourceList=$PWD/sources" -o "Dir::Etc::SourceParts=$PWD/none"
  -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status" -o "Dir::Cache=$PWD"
  -o APT::Sandbox::User=root -o Acquire::Languages=none)
apt-get "${as_debian_13[@]}" update
apt-get "${as_debian_13[@]}" download wine64 libwine libc6 libgcc-s1 libunwind8 liblzma5 libz-mingw-w64 zlib1g
apt-get -qq -o APT::Sandbox::User=root download patchelf
for package in *.deb; do dpkg-deb -x "$package" "$target"; done

cd "$target"
rm -r apt
libraries=$target/usr/lib/x86_64-linux-gnu
mv usr/lib/wine/wineserver64 usr/lib/wine/wineserver
for program in wine64 wineserver; do
  usr/bin/patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" \
    --force-rpath --set-rpath "$libraries" "usr/lib/wine/$program"
done
# Outside /usr, the server looks for its code pages one directory too deep.
ln -s . usr/share/wine/wine
# Wine loads zlib only from its own directory, and with its mark in the header.
zlib=$libraries/wine/x86_64-windows/zlib1.dll
cp usr/x86_64-w64-mingw32/lib/zlib1.dll "$zlib"
{ printf 'Wine builtin DLL'; head -c 16 /dev/zero; } | dd of="$zlib" bs=1 seek=64 conv=notrunc status=none
touch ready
