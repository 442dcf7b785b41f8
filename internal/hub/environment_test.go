package hub

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"cate/internal/hub/hubtest"
)

func environmentWith(t *testing.T, name, value string) environment {
	t.Setenv(name, value)
	e, err := readEnvironment()
	require.NoError(t, err)
	return e
}

func TestEachPlaceForTheCacheOutranksTheOneBefore(t *testing.T) {
	hubtest.New(t)
	home := t.TempDir()
	t.Setenv("HF_HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	for _, step := range [][3]string{
		{"HOME", home, ".cache/huggingface/hub"},
		{"XDG_CACHE_HOME", home + "/xdg", "xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", "hf/hub"},
		{"HUGGINGFACE_HUB_CACHE", "$HOME/older", "older"},
		{"HF_HUB_CACHE", home + "/$CATE_NOT_SET", "$CATE_NOT_SET"},
	} {
		require.Equal(t, filepath.Join(home, step[2]), environmentWith(t, step[0], step[1]).cache)
	}
}

func TestEachTokenOutranksTheOneBefore(t *testing.T) {
	hubtest.New(t)
	home := hubtest.Files{"token": []byte("stored\n"), "other": []byte("other")}.Write(t)
	require.Equal(t, "stored", environmentWith(t, "HF_HOME", home).token)
	require.Equal(t, "other", environmentWith(t, "HF_TOKEN_PATH", filepath.Join(home, "other")).token)
	require.Equal(t, "given", environmentWith(t, "HF_TOKEN", " given\r\n").token)
	require.Empty(t, environmentWith(t, "HF_HUB_DISABLE_IMPLICIT_TOKEN", "1").token)
}

func TestOfflineIsReadAsPythonReadsIt(t *testing.T) {
	hubtest.New(t)
	for value, want := range map[string]bool{
		"1": true, "on": true, "Yes": true, "TRUE": true, "": false, "0": false, "false": false, "2": false, "t": false,
	} {
		require.Equal(t, want, environmentWith(t, "HF_HUB_OFFLINE", value).offline, value)
	}
	t.Setenv("HF_HUB_OFFLINE", "")
	require.True(t, environmentWith(t, "TRANSFORMERS_OFFLINE", "1").offline)
	require.False(t, environmentWith(t, "HF_HUB_OFFLINE", "0").offline)
}

func TestTimeouts(t *testing.T) {
	hubtest.New(t)
	for value, want := range map[string]time.Duration{
		"30": 30 * time.Second, "1500000000": time.Minute, "1e300": time.Minute,
		"": usualTimeout, "0": usualTimeout, "-1": usualTimeout, "soon": usualTimeout, "nan": usualTimeout,
	} {
		require.Equal(t, want, environmentWith(t, "HF_HUB_ETAG_TIMEOUT", value).answer, value)
	}
	require.Equal(t, 5*time.Minute, environmentWith(t, "HF_HUB_DOWNLOAD_TIMEOUT", "300").stall)
}

func TestTheEndpointIsAnAddress(t *testing.T) {
	h := hubtest.New(t)
	require.Equal(t, h.URL, environmentWith(t, "HF_ENDPOINT", h.URL+"//").endpoint)
	t.Setenv("HF_ENDPOINT", "mirror")
	_, err := readEnvironment()
	require.ErrorContains(t, err, "HF_ENDPOINT")
}
