package hibernal

import "hibernal/internal/abi"

// ChildOptions are for [StartChild].
type ChildOptions struct {
	// Key is the child's business key.
	Key string
	// Group is what ChildGroup waits for.
	Group string
	// Detached lets the child go on if its parent is cancelled or halted.
	Detached bool
}

// StartChild gives the id of a run that starts when this one next commits. The options may be nil.
func StartChild(workflow string, input any, options *ChildOptions) (string, error) {
	text, err := marshal(input)
	if err != nil {
		return "", err
	}
	given, set := orZero(options), hostChildOptions()
	defer hostChildOptionsDrop(set)
	setText(hostChildKey, set, given.Key)
	setText(hostChildGroup, set, given.Group)
	if given.Detached {
		hostDetached(set)
	}
	return textResult(func(area abi.Area) { hostStart(workflow, text, true, set, area) })
}
