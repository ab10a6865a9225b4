"""What a survey shows about itself: its flaws, weak areas, hotspots and most useful APs."""
