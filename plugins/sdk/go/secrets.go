package hibernal

import "hibernal/internal/abi"

// Secret gives the value of one of the tenant's secrets.
func Secret(name string) (string, error) {
	return textResult(func(area abi.Area) { hostSecret(name, area) })
}
