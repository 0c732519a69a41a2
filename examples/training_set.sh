#!/bin/sh
# One box to a YOLO training set. Usage: training_set.sh VIDEO X,Y,W,H CLASS
set -e
keepsight track "$1" --box "$2" --label "$3" --format yolo -o dataset --frames dataset/images --every 5
