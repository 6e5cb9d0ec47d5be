"""Where a mission means to go, as legs that are both previewed and flown."""
