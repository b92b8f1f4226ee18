package diag

// Messages are the notices without their codes. The list is never nil, so that JSON has no null for it.
func Messages(notices []Notice) []string {
	messages := make([]string, len(notices))
	for i, n := range notices {
		messages[i] = n.Message
	}
	return messages
}
