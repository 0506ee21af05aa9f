"""The robot as the rest sees it: profile, serial link and guard."""
