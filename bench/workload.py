"""What both sides of the step benchmark do."""

BATCH = 2
SIDE = 640
STEPS = 4  # The first warms up, and is not counted.

SSD_BATCH = 16
SSD_STEPS = 8
SSD_SLOTS = 91  # Classes, with the background.
SSD_ANCHORS = 1917
SSD_EXTRA_MAPS = (512, 256, 256, 128)
SSD_PARAMETERS = 6_066_431
