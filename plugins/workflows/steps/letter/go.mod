module example/reminder-letter

go 1.26

require hibernal v0.1.0

// `hibernal build` writes the SDK there.
replace hibernal => ./.hibernal/sdk
