package recording

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"cate/internal/engine/enginetest"
)

// looks makes recordings of four clips each, in 400 classes. With a fixed camera they are all one scene.
func looks(seed uint64, count int, fixedCamera bool) []Clip {
	random := rand.New(rand.NewPCG(seed, 0))
	clips, scene := make([]Clip, count), make([]byte, colourBins+thumbSide*thumbSide)
	for i := range clips {
		look := make([]byte, len(scene))
		for k := range look {
			if i == 0 || i%4 == 0 && !fixedCamera {
				scene[k] = byte(random.IntN(48))
			}
			look[k] = scene[k] + byte(random.IntN(6))
		}
		clips[i] = Clip{
			Name: fmt.Sprintf("%dx.mp4", i), Class: fmt.Sprint(i / 4 % 400), Trains: true,
			Identity: uint64(i + 1), Look: Look(look),
		}
	}
	return clips
}

func TestScenesAreFoundInASetTooLargeToCompareInPairs(t *testing.T) {
	clips := looks(enginetest.Seed(t), 8*allPairsUpTo, false)
	found, err := Find(t.Context(), clips, Options{})
	require.NoError(t, err)
	whole := 0
	for _, members := range found.Members(len(clips), Likeness) {
		require.Equal(t, members[0]/4, members[len(members)-1]/4)
		if len(members) == 4 {
			whole++
		}
	}
	require.Greater(t, whole, len(clips)/4*99/100)
}

func TestAFixedCameraIsNoRecording(t *testing.T) {
	found, err := Find(t.Context(), looks(enginetest.Seed(t), 2*allPairsUpTo, true), Options{})
	require.NoError(t, err)
	require.Equal(t, Found{}, found)
}

func BenchmarkFind(b *testing.B) {
	for _, fixedCamera := range []bool{false, true} {
		for _, count := range []int{2_500, 25_000, 250_000} {
			b.Run(fmt.Sprintf("fixed=%t/%d", fixedCamera, count), func(b *testing.B) {
				clips := looks(0, count, fixedCamera)
				for b.Loop() {
					_, err := Find(b.Context(), clips, Options{})
					require.NoError(b, err)
				}
			})
		}
	}
}

// Grey and dark footage has looks that are closer together, both within a recording and between recordings.
func TestScenesAreFoundAlikeWhateverTheSpreadOfColours(t *testing.T) {
	for _, spread := range []float64{1, 0.4} {
		var clips []Clip
		for scene := range 20 {
			// Each scene has a colour of its own. Its clips form a chain, whose steps grow too evenly to leave a gap.
			for _, drift := range []float64{0, 0.1, 0.3, 0.7} {
				look := make([]byte, colourBins+thumbSide*thumbSide)
				look[scene], look[20+scene] = byte(255*spread*0.6), byte(255*spread*drift)
				name := fmt.Sprintf("%dx.mp4", len(clips))
				clips = append(clips, Clip{Name: name, Class: fmt.Sprint(scene % 2), Trains: true, Look: Look(look)})
			}
		}
		found, err := Find(t.Context(), clips, Options{})
		require.NoError(t, err)
		groups := found.Members(len(clips), Likeness)
		require.Len(t, groups, 20, spread)
		for scene, members := range groups {
			require.Equal(t, []int{4 * scene, 4*scene + 1, 4*scene + 2, 4*scene + 3}, members, spread)
		}
	}
}
