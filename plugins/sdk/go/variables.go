package hibernal

import (
	"encoding/json"

	"hibernal/internal/abi"
)

// Versioned is the content of a variable, which a tenant's runs share.
type Versioned[T any] struct {
	Value   T      `json:"value"`
	Version uint64 `json:"version"`
}

func liftVariable(v abi.Value) *Versioned[string] {
	if v.Tag() == 0 {
		return nil
	}
	return &Versioned[string]{(v + 8).Text(), abi.Load[uint64](v + 16)}
}

// GetVariable gives nil for one that is unset.
func GetVariable[T any](name string) (*Versioned[T], error) {
	found, err := result(func(area abi.Area) { hostGetVariable(name, area) }, wide, liftVariable)
	if found == nil {
		return nil, err
	}
	variable := &Versioned[T]{Version: found.Version}
	if err := json.Unmarshal([]byte(found.Value), &variable.Value); err != nil {
		return nil, err
	}
	return variable, nil
}

// SetVariable commits the run, and gives the new version.
func SetVariable(name string, value any) (uint64, error) {
	text, err := marshal(value)
	if err != nil {
		return 0, err
	}
	return result(func(area abi.Area) { hostSetVariable(name, text, area) }, wide, abi.Load[uint64])
}

// CompareAndSetVariable is SetVariable, but only if the version is still the expected one.
// Nil expects the variable to be unset.
func CompareAndSetVariable(name string, expected *uint64, value any) (bool, error) {
	text, err := marshal(value)
	if err != nil {
		return false, err
	}
	return result(func(area abi.Area) {
		hostCompareAndSet(name, expected != nil, orZero(expected), text, area)
	}, narrow, abi.Load[bool])
}
