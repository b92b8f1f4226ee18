# shellcheck shell=bash
# What the scripts that write test clips share. Each takes one argument, the directory to write into.

if [[ $# -ne 1 || $1 == -* ]]; then
  echo "usage: ${0##*/} DIR" >&2
  exit 2
fi
mkdir -p "$1"
CDPATH='' cd "$1" || exit
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

ff() { ffmpeg -nostdin -v error -y "$@"; }

# scatter EXPR: an expression that maps EXPR to a repeatable, random-looking value in [0, 1).
scatter() { echo "mod(abs(sin($1))*43758.5453,1)"; }

# picture RATE: the moving test card depends on earlier frames; the blocks identify this one.
picture() {
  echo "testsrc2=s=320x180:r=$1:d=8[card];nullsrc=s=4x4:r=$1:d=8,format=gray," \
    "geq='32+192*$(scatter 'X*12.9898+Y*78.233+N*37.719')',scale=160:120:flags=neighbor[blocks];" \
    "[card][blocks]overlay=16:48"
}

# sound HERTZ: bursts whose pattern also depends on the pitch, so that tracks differ.
sound() { echo "aevalsrc='0.6*sin(2*PI*$1*t)*gt($(scatter "floor(t*23)*12.9898+$1"),0.65)':s=48000:d=8"; }

video=(-f lavfi -i "$(picture 25)")
audio=(-f lavfi -i "$(sound 880)")
gop=keyint=25:min-keyint=25:scenecut=0:bframes=3:b-adapt=0
h264=(-c:v libx264 -preset veryfast -crf 20 -x264-params "$gop" -c:a aac)
plain=$scratch/plain.mp4
ff "${video[@]}" "${audio[@]}" "${h264[@]}" "$plain"
