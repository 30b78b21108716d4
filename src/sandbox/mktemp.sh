#!/bin/sh
# Apple's mktemp ignores TMPDIR, and the folder that it takes instead is read-only in the sandbox.
options= prefix=tmp
while [ $# -gt 0 ]; do
  case $1 in
    -t) prefix=$2 && shift ;;
    -*t) options="$options ${1%t}" prefix=$2 && shift ;;
    -p | --tmpdir*) break ;;
    -*) options="$options $1" ;;
    *) break ;;
  esac
  shift
done
[ $# -gt 0 ] || set -- "${TMPDIR%/}/$prefix.XXXXXXXXXX"
exec /usr/bin/mktemp $options "$@"
