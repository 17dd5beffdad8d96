package hibernal

// orZero reads something optional.
func orZero[T any](given *T) (value T) {
	if given != nil {
		value = *given
	}
	return value
}

// setText sets one of a host resource's options, unless the text is empty.
func setText(set func(handle, string), resource handle, text string) {
	if text != "" {
		set(resource, text)
	}
}
