package hibernal

import "hibernal/internal/abi"

// Secret gives the value of one of the tenant's secrets.
func Secret(name string) (string, error) {
	return textResult(func(area abi.Area) { hostSecret(name, area) })
}

// SecretReference gives text for an HTTP header's value, which the host replaces with the secret as it sends.
func SecretReference(name string) (string, error) {
	return textResult(func(area abi.Area) { hostSecretReference(name, area) })
}
