package mirror

import (
	"testing"

	"github.com/stretchr/testify/require"
)

type (
	kind  string
	Place struct{ Line int }
	inner struct {
		Place
		Kind  kind
		Extra bool
		Parts []inner
		Next  *inner
	}
	outer struct {
		Line  int
		Kind  string
		Parts []outer
		Next  *outer
	}
)

func TestTwinsAreCopiedAtEveryDepth(t *testing.T) {
	from := inner{Place: Place{1}, Kind: "a", Parts: []inner{{Kind: "b", Parts: []inner{}}}, Next: &inner{Kind: "c"}}
	want := outer{Line: 1, Kind: "a", Parts: []outer{{Kind: "b", Parts: []outer{}}}, Next: &outer{Kind: "c"}}
	require.Equal(t, &want, As[*outer](&from))
	require.Nil(t, As[*outer]((*inner)(nil)))
	require.PanicsWithValue(t, "mirror: mirror.outer lacks the field Extra of mirror.inner", func() { As[inner](want) })
}
