// This file opens the pages in Chromium. With -screenshots DIR it also saves pictures of them.

package page

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"cate/internal/disk"
)

var screenshots = flag.String("screenshots", "", "folder in which to save pictures of the pages")

// openChromium starts a browser. chromedp turns off its sandbox only for root, where it would not start otherwise.
func openChromium(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := chromedp.WithAllocatorOptions(
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
	)
	ctx, cancel := chromedp.NewContext(context.WithoutCancel(t.Context()), options)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

func evaluate[T any](ctx context.Context, t *testing.T, script string) T {
	t.Helper()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[T](script))
	require.NoError(t, err)
	return value
}

func TestPagesInChromium(t *testing.T) {
	ctx := openChromium(t)
	single := sampleReport(2)
	single.Runs = single.Runs[:1]
	for name, write := range map[string]func(io.Writer) error{
		"2-classes":   func(w io.Writer) error { return Write(w, single) },
		"27-classes":  func(w io.Writer) error { return Write(w, sampleReport(27)) },
		"174-classes": func(w io.Writer) error { return Write(w, sampleReport(174)) },
		"search":      func(w io.Writer) error { return WriteSearch(w, sampleSearch([]string{""})) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "page.html")
			require.NoError(t, disk.Write(path, write))
			console := chromedp.Console(ctx)
			require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("file://"+path)))

			require.Contains(t, evaluate[string](ctx, t, `document.body.innerText`), markup)
			require.Zero(t, evaluate[int](ctx, t, `document.scripts.length`))
			checkLooks(ctx, t, name)
			checkClips(ctx, t)

			evaluate[int](ctx, t, `console.log("the end"), 0`)
			for message, err := range console {
				require.NoError(t, err)
				require.Equal(t, "the end", message.Text, "the page wrote to the console")
				break
			}
		})
	}
}

// checkLooks shows the page wide and light, then narrow and dark.
func checkLooks(ctx context.Context, t *testing.T, name string) {
	t.Helper()
	var grounds []string
	for scheme, width := range map[string]int64{"light": 1280, "dark": 390} {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		require.NoError(t, err)
		require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, 800)))
		if *screenshots != "" {
			picture, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			require.NoError(t, err)
			path := filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width))
			require.NoError(t, disk.WriteBytes(path, picture))
		}
		pageWidth := evaluate[int64](ctx, t, `document.documentElement.scrollWidth`)
		require.LessOrEqual(t, pageWidth, width, "sideways overflow")
		grounds = append(grounds, evaluate[string](ctx, t, `getComputedStyle(document.body).backgroundColor`))
	}
	require.NotEqual(t, grounds[0], grounds[1])
}

// checkClips sees that every thumbnail loads, plays, shows the right frame, and can be paused.
func checkClips(ctx context.Context, t *testing.T) {
	t.Helper()
	const playing = `document.getAnimations().filter(a => a.playState == "running").length`
	clips := evaluate[int](ctx, t, `document.images.length`)
	require.Positive(t, clips)
	require.Equal(t, clips, evaluate[int](ctx, t, `[...document.images].filter(i => i.naturalWidth > 0).length`))
	require.Equal(t, clips, evaluate[int](ctx, t, playing))
	const pause = `document.querySelectorAll(".pause input").forEach(box => box.click())`
	require.Zero(t, evaluate[int](ctx, t, pause+", "+playing))
	frame := evaluate[float64](ctx, t, `{
		const strip = document.images[0]
		strip.getAnimations()[0].currentTime = 700
		const window = strip.parentNode.getBoundingClientRect();
		(window.top - strip.getBoundingClientRect().top) / window.height
	}`)
	require.InDelta(t, 5, frame, 0.01, "the frame at 0.7 s, at 8 a second")
}
