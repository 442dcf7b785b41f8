// How two views differ, in words.

package augment

import (
	"fmt"
	"strings"
)

// A Caption says how two views differ in one operation.
type Caption struct{ Name, Text string }

// Describe captions what the head can be told of two views, given their τ and its difference.
func (p *Pipeline) Describe(first, second, delta []float32) (captions []Caption) {
	for _, st := range p.stages {
		if len(st.encodings) == 0 {
			continue
		}
		text := fmt.Sprintf("%+.2f", delta[st.from:st.to-st.aside])
		if st.describe != nil {
			text = st.describe(first[st.from:st.to], second[st.from:st.to], delta[st.from:st.to])
		}
		if text != "" {
			captions = append(captions, Caption{st.name, text})
		}
	}
	return captions
}

// amounts describes a difference by the names of its numbers.
func amounts(names ...string) func(first, second, delta []float32) string {
	return func(_, _, delta []float32) string {
		parts := make([]string, len(names))
		for i, name := range names {
			parts[i] = fmt.Sprintf("%s\u00a0%+.2f", name, delta[i])
		}
		return strings.Join(parts, ", ")
	}
}
