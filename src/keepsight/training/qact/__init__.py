"""Q-learning of the margin within which `qact` queries its SVM."""
