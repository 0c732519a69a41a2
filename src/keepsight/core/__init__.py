"""What every tracker stands on: errors, frames, crops, settings, motion, and the engine and its policy."""
