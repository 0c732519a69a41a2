#!/bin/sh
# Pre-label a video for CVAT. Usage: cvat_prelabel.sh VIDEO KEYFRAMES.csv
set -e
keepsight track "$1" --keyframes "$2" --backward --format cvat -o annotations.xml
