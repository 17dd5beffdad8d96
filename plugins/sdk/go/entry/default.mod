// The go.mod of a plugin that has none.
module example/plugin

go 1.26

require hibernal v0.1.0

replace hibernal => ./.hibernal/sdk
