"""Active co-tracking with a learned uncertainty margin (Meshgi, Mirzaei and Oba)."""
