package hibernal

import "hibernal/internal/abi"

// Where a result's value starts: 8 if it holds a 64-bit number, or else 4.
const narrow, wide abi.Value = 4, 8

// result calls a host function that gives a result<T, error>.
func result[T any](call func(abi.Area), offset abi.Value, lift func(abi.Value) T) (value T, err error) {
	err = abi.Call(call, func(v abi.Value) error {
		if v.Tag() != 0 {
			return liftError(v + offset)
		}
		value = lift(v + offset)
		return nil
	})
	return value, err
}

func textResult(call func(abi.Area)) (string, error) { return result(call, narrow, abi.Value.Text) }

// optionalText calls a host function that gives an option<string>.
func optionalText(call func(abi.Area)) (text string, ok bool) {
	ok = abi.Call(call, func(v abi.Value) bool {
		if v.Tag() == 1 {
			text = (v + 4).Text()
		}
		return v.Tag() == 1
	})
	return text, ok
}
