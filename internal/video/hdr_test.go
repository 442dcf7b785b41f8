package video

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// signalFor gives the signal for a light in cd/m², by the formulas of ITU-R BT.2100.
var signalFor = map[string]func(light float64) float64{
	"smpte2084": func(light float64) float64 {
		y := math.Pow(light/10000, 0.1593017578125)
		return math.Pow((0.8359375+18.8515625*y)/(1+18.6875*y), 78.84375)
	},
	"arib-std-b67": func(light float64) float64 {
		scene := math.Pow(light/1000, 1/1.2)
		if scene <= 1./12 {
			return math.Sqrt(3 * scene)
		}
		return 0.17883277*math.Log(12*scene-0.28466892) + 0.55991073
	},
}

// hdrVideo writes the scene in 10-bit BT.2020. colour gives a pixel's light in BT.709, with 1 for reference white.
func hdrVideo(t *testing.T, transfer, options, name string, colour func(shade float64, frame int) [3]float64) string {
	t.Helper()
	planes := sceneAs(func(shade float64, frame, _, _ int) [3]uint16 {
		c := colour(shade, frame)
		signal := func(r, g, b float64) float64 { return signalFor[transfer](203 * (r*c[0] + g*c[1] + b*c[2])) }
		r, g, b := signal(0.6274, 0.3293, 0.0433), signal(0.0691, 0.9195, 0.0114), signal(0.0164, 0.0880, 0.8956)
		y := 0.2627*r + 0.6780*g + 0.0593*b
		return [3]uint16{uint16(64.5 + 876*y), uint16(512.5 + 896*(b-y)/1.8814), uint16(512.5 + 896*(r-y)/1.4746)}
	})
	var pixels []uint16
	for frame := range slices.Chunk(planes, sceneWidth*sceneHeight) {
		for plane := range 3 {
			for _, pixel := range frame {
				pixels = append(pixels, pixel[plane])
			}
		}
	}
	// The tags describe the input, so that no version of ffmpeg converts it.
	format := "yuv444p10le -color_primaries bt2020 -colorspace bt2020nc -color_range tv -color_trc " + transfer
	return filepath.Join(encodeScene(t, pixels, format, options, name), name)
}

const losslessH264 = "-c:v libx264 -threads 1 -preset ultrafast -qp 0 -g 4"

func TestHDRLooksAsStandardVideoDoes(t *testing.T) {
	tint := [3]float64{1, 0.7, 0.4}
	want := sceneInBytes(t)
	for i := range want {
		want[i] = byte(float64(want[i])*tint[i%3] + 0.5)
	}
	shown := func(shade float64, _ int) (light [3]float64) {
		for i := range light {
			light[i] = math.Pow(shade*tint[i], 2.4)
		}
		return light
	}
	for transfer := range signalFor {
		// H.264 has its tags in the stream, and FFV1 leaves them to the container.
		for name, options := range map[string]string{"h264.mov": losslessH264, "ffv1.mkv": "-c:v ffv1"} {
			t.Run(transfer+" "+name, func(t *testing.T) {
				path := hdrVideo(t, transfer, options, name, shown)
				got := small(t, path)
				require.Less(t, distance(t, want, got), 2.0)
				requireAnyStart(t, path, got)
				require.Less(t, distance(t, want, small(t, prepared(t, path))), 6.0)

				r := mustOpen(t, path)
				_, err := r.Keep()
				require.NoError(t, err)
				require.Equal(t, got, read(t, r, whole, 24, 16))
			})
		}
	}
}

func TestHighlightsKeepTheirDetail(t *testing.T) {
	// Each frame is one grey, in cd/m².
	lights := [sceneFrames]float64{0, 2, 10, 50, 100, 203, 300, 450, 1000, 650, 10, 2}
	for transfer := range signalFor {
		path := hdrVideo(t, transfer, "-c:v ffv1 -g 1", "a.mkv", func(_ float64, frame int) [3]float64 {
			light := lights[frame] / 203
			return [3]float64{light, light, light}
		})
		level := map[float64]float64{}
		for frame, pixel := range slices.Collect(slices.Chunk(read(t, mustOpen(t, path), whole, 1, 1), 3)) {
			require.InDelta(t, pixel[0], pixel[2], 1, "grey stays grey")
			level[lights[frame]] = float64(pixel[1])
		}
		for _, shadow := range []float64{0, 2, 10} {
			require.InDelta(t, 255*math.Pow(shadow/203, 1/2.4), level[shadow], 2, transfer)
		}
		rising := []float64{50, 100, 203, 300, 450, 650}
		for i, light := range rising[1:] {
			require.Greater(t, level[light], level[rising[i]]+4, "%s at %g", transfer, light)
		}
		require.InDelta(t, 255, level[1000], 1, transfer)
	}
}

func TestALargeHDRPictureIsMappedAfterShrinking(t *testing.T) {
	grey := func(shade float64, _ int) [3]float64 { return [3]float64{shade, shade, shade} }
	path := hdrVideo(t, "arib-std-b67", losslessH264, "a.mov", grey)
	large := filepath.Join(t.TempDir(), "large.mov")
	ffmpeg(t, "-i %s -vf scale=960:640:flags=neighbor %s %s", path, losslessH264, large)
	samples, err := mustOpen(t, large).samples()
	require.NoError(t, err)
	require.Equal(t, []int{0, 0, 4, 8}, samples, "only key frames are measured")
	require.Less(t, distance(t, read(t, mustOpen(t, path), whole, 6, 4), read(t, mustOpen(t, large), whole, 6, 4)), 2.0)
}
