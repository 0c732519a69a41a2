#!/bin/sh
# A phone clip to a CSV and a video. Usage: phone_clip.sh CLIP X,Y,W,H FRAME
# The box is in the upright picture, in a frame that shows the object well.
set -e
keepsight track "$1" --box "$2" --start "$3" --backward -o track.csv --render boxes.mp4
keepsight render "$1" track.csv --effect crop -o follow.mp4
