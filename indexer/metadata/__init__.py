"""When and where a photo was taken, from its tags, its sidecar files and its name."""
