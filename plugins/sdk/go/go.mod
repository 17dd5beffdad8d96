module hibernal

go 1.26
