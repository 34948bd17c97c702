# shellcheck shell=sh
# Reads assignments to these variables from a pipe, and cleans up when the pipe closes.
sessions='' marks='' folders=''

signal() {
    for session in $sessions; do
        kill -s "$1" -- "-$session"
        pkill "-$1" -s "$session"
    done
    # On Linux, this finds the processes that have left their session.
    for mark in $marks; do
        grep -lF "$mark=" /proc/[0-9]*/environ | while IFS=/ read -r _ _ pid _; do
            kill -s "$1" "$pid"
        done
    done
}

clean_up() {
    if [ -n "$sessions$marks" ]; then
        signal TERM
        signal CONT
        sleep 1
        signal KILL
    fi
    [ -z "$folders" ] || eval "rm -rf -- $folders"
}

trap clean_up EXIT
