#!/bin/sh
# Stands in for br and bd in an agent's shell. It hands its arguments to atari, which alone writes to the tracker.
# The sandbox has no Unix sockets, so the call travels through two folders beside this script's own.
home=${0%/*}/..
request=$(mktemp "$home/requests/XXXXXXXXXX") || exit 1
reply=$home/replies/${request##*/}
printf '%s\0' "${0##*/}" "$@" >"$request" && mv "$request" "$request.call" || exit 1
until [ -e "$reply.ok" ] || [ -e "$reply.failed" ]; do
  [ -d "$home/replies" ] || exit 1
  sleep 0.02
done
[ ! -e "$reply.ok" ] || exec cat "$reply.ok"
cat "$reply.failed" >&2
exit 1
