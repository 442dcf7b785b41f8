package loader

import (
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/config"
)

func TestAStretchSurroundsItsWindowWithinTheVideo(t *testing.T) {
	clip := config.Clip{Frames: 4, Stride: 3} // 10 ticks
	for _, ticks := range []int{6, 10, 30, 200} {
		for _, wanted := range []int{5, 10, 14, 45, 300} {
			distinct := map[int]bool{}
			for start := range max(ticks-10, 0) + 1 {
				s, starts := Around(start, wanted, ticks, 8, clip)
				require.Len(t, starts, 8)
				require.Equal(t, s.First, starts[0])
				require.LessOrEqual(t, s.First, start)
				require.GreaterOrEqual(t, s.First, 0)
				require.LessOrEqual(t, s.First+s.Ticks, ticks)
				require.Equal(t, max(s.First+s.Ticks, 10), starts[7]+10)
				require.GreaterOrEqual(t, starts[7], start)
				require.InDelta(t, min(max(wanted, 10), ticks), s.Ticks, 6)
				for _, start := range starts {
					distinct[start] = true
				}
			}
			if ticks == 200 && wanted == 45 {
				require.LessOrEqual(t, len(distinct), 200/5, "overlapping stretches share their windows")
			}
		}
	}
}
