"""What every package needs: errors, checked arrays, limits, settings and files."""
