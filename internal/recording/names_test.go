package recording

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// byName gives the recordings among the named clips, which lie in class folders beside others that resemble nothing.
func byName(t *testing.T, others int, names ...string) (groups []string) {
	var clips []Clip
	for _, name := range names {
		class, _, _ := strings.Cut(name, "/")
		clips = append(clips, Clip{Name: name, Class: class, Trains: true})
		for range others {
			clips = append(clips, Clip{Name: fmt.Sprintf("%s/%dx.mp4", class, len(clips)), Class: class, Trains: true})
		}
	}
	found, err := Find(t.Context(), clips, Options{})
	require.NoError(t, err)
	for _, members := range found.Members(len(clips), Likeness) {
		var group []string
		for _, i := range members {
			group = append(group, path.Base(clips[i].Name))
		}
		groups = append(groups, strings.Join(group, " + "))
	}
	return groups
}

func TestNamesOfOneRecordingAreLinked(t *testing.T) {
	for _, pair := range [][2]string{
		{"walk/v_Walk_g01_c01.avi", "walk/v_Walk_g01_c02.avi"},
		{"walk/monday-1.mp4", "run/Monday-12.MP4"},
		{"walk/mouse3_clip07_walk.mp4", "run/mouse3_clip08_run.mp4"},
		{"walk/party-Scene-001.mp4", "walk/party-Scene-002.mp4"},
		{"walk/-7kbO0v4hag_000107_000117.mp4", "walk/-7kbO0v4hag_000212_000222.mp4"},
		{"walk/yard_12.5s-15.0s.mp4", "walk/yard_40.0s-42.5s.mp4"},
		{"walk/IMG_4411-00.00.02.100-00.00.05.000.mov", "walk/IMG_4411-00.01.12.000-00.01.15.300.mov"},
		{"walk/pond (1).mp4", "walk/pond (2).mp4"},
		{"walk/day1/clip_001.mp4", "walk/day1/clip_002.mp4"},
		{"walk/day1/1.mp4", "walk/day1/2.mp4"},
		{"walk/monday_001_cropped.mp4", "run/monday_002_cropped.mp4"},
		{"walk/monday_1.mov.mp4", "walk/monday_2.mov.mp4"},
		{"walk/monday_1m05s.mp4", "walk/monday_12m40s.mp4"},
		{"walk/monday_t=1500ms.mp4", "walk/monday_t=9000ms.mp4"},
		{"walk/pond [1].mp4", "walk/pond [2].mp4"},
		{"walk/池_1.mp4", "walk/池_2.mp4"},
	} {
		want := path.Base(pair[0]) + " + " + path.Base(pair[1])
		require.Equal(t, []string{want}, byName(t, 4, pair[:]...))
	}
}

func TestNumberingAloneLinksNothing(t *testing.T) {
	for _, format := range []string{
		"%s/IMG_%04[2]d.MOV", "%s/%[1]s_%[2]d.mp4", "%s/%08[2]d.mp4", "%s/video%[2]d.mp4", "%s/GOPR%04[2]d.MP4",
		"%s/subject_%[2]d.mp4", "%s/v_%[1]s_g%02[2]d_c01.avi", "%s/subject_%[2]d_front.mp4",
	} {
		var names []string
		for i := range 30 {
			names = append(names, fmt.Sprintf(format, []string{"walk", "run", "jump"}[i%3], i))
		}
		require.Empty(t, byName(t, 0, names...), format)
	}
}

func TestALoneClipIsNotLinkedByAShorterStem(t *testing.T) {
	groups := byName(t, 4, "a/rec_1_1.mp4", "a/rec_1_2.mp4", "a/rec_2_1.mp4", "a/rec_3_1.mp4")
	require.Equal(t, []string{"rec_1_1.mp4 + rec_1_2.mp4"}, groups)
}

func TestTwoNamedRecordingsMayEachBeHalfOfTheSet(t *testing.T) {
	var names []string
	for i := range 24 {
		names = append(names, fmt.Sprintf("%d/mouse%d_%03d.mp4", i%3, i%2, i))
	}
	require.Len(t, byName(t, 0, names...), 2)
}
