#!/bin/sh
# Puts this folder's kvis in your applications menu, and has it open .kvis and .kvislesson files.
# The folder stays where it is: run this again after moving it. `install.sh --remove` undoes it.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
entry=$data/applications/kvis.desktop
types=$data/mime/packages/kvis.xml
icon=$data/icons/hicolor/512x512/apps/kvis.png

case ${1:-} in
"")
    mkdir -p "${entry%/*}" "${types%/*}" "${icon%/*}"
    cp "$here/kvis.xml" "$types"
    cp "$here/kvis.png" "$icon"
    # A desktop entry escapes twice: for the quoted argument, and for the value that holds it.
    program=$(printf '%s' "$here/kvis" | sed 's/["`$\\]/\\&/g; s/\\/\\\\/g; s/%/%%/g')
    {
        grep -v '^Exec=' "$here/kvis.desktop"
        printf 'Exec=env "%s" %%f\n' "$program"
    } >"$entry"
    outcome="kvis is in your applications menu, and opens .kvis and .kvislesson files."
    ;;
--remove)
    rm -f "$entry" "$types" "$icon"
    outcome="kvis is no longer in your applications menu. This folder can be deleted."
    ;;
*)
    echo "usage: install.sh [--remove]" >&2
    exit 2
    ;;
esac

if [ -d "${types%/*}" ]; then
    XDG_DATA_HOME=$data update-mime-database "$data/mime"
    update-desktop-database "${entry%/*}"
fi
echo "$outcome"
