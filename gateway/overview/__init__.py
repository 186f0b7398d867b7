"""The overview outside the renderer: its output folder, and the warm page of `fold serve`."""
