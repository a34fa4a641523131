//go:build browser

package harness

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// Page is a tab of a headless Chromium, which is looked for on PATH.
type Page struct {
	ctx context.Context

	mu     sync.Mutex
	errors []string
}

// OpenPage starts a browser that ends with the test, and opens an address in the light theme.
func OpenPage(t T, url string) *Page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
		chromedp.WSURLReadTimeout(Patience))
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var listening sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		listening.Wait()
	})
	p := &Page{ctx: ctx}
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			p.note(message)
		}
	})
	p.Prefer(t, "light")
	p.Resize(t, 1440, 900)
	run(t, p, chromedp.Navigate(url))
	return p
}

// note keeps exceptions, and what the browser refused or failed to load.
func (p *Page) note(message chromedp.ConsoleMessage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if message.IsException() || message.Type == chromedp.ConsoleError {
		p.errors = append(p.errors, message.Text+" "+message.URL)
	}
}

// RequireNoErrors fails the test if the page has had any so far.
func (p *Page) RequireNoErrors(t T) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.errors) > 0 {
		t.Fatalf("the page had errors:\n%s", strings.Join(p.errors, "\n"))
	}
}

func run[Value any](t T, p *Page, action chromedp.Action[Value]) Value {
	t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, Patience)
	defer cancel()
	value, err := chromedp.Run(ctx, action)
	Check(t, err)
	return value
}

// Evaluate runs JavaScript, and returns its value as text.
func (p *Page) Evaluate(t T, expression string) string {
	t.Helper()
	return run(t, p, chromedp.Evaluate[string]("String("+expression+")"))
}

// Prefer sets the system's colour scheme: light or dark.
func (p *Page) Prefer(t T, scheme string) {
	t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"},
	}})
	Check(t, err)
}

// Resize sets the window's size.
func (p *Page) Resize(t T, width, height int64) {
	t.Helper()
	run(t, p, chromedp.EmulateViewport(width, height))
}

// Visit goes to a fragment, such as "#/topics".
func (p *Page) Visit(t T, fragment string) {
	t.Helper()
	p.Evaluate(t, fmt.Sprintf("location.hash = %q", fragment))
}

// Click clicks the first element that a CSS selector matches.
func (p *Page) Click(t T, selector string) {
	t.Helper()
	run(t, p, chromedp.Click(chromedp.CSS(selector)))
}

// Type presses keys in the first element that a CSS selector matches.
func (p *Page) Type(t T, selector, text string) {
	t.Helper()
	run(t, p, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// WaitText waits until the first element that a CSS selector matches shows all the parts.
func (p *Page) WaitText(t T, selector string, parts ...string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%q in %s", parts, selector), func() error {
		if text := p.Evaluate(t, fmt.Sprintf(`document.querySelector(%q)?.innerText ?? ""`, selector)); !containsAll(text, parts) {
			return fmt.Errorf("it shows:\n%s", text)
		}
		return nil
	})
}

// WaitCount waits until a CSS selector matches so many elements.
func (p *Page) WaitCount(t T, selector string, want int) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%d of %s", want, selector), func() error {
		if count := p.Evaluate(t, fmt.Sprintf("document.querySelectorAll(%q).length", selector)); count != fmt.Sprint(want) {
			return fmt.Errorf("there are %s", count)
		}
		return nil
	})
}

// Screenshot saves the whole page as name.png in the directory that KFERRY_SCREENSHOTS names, if any.
func (p *Page) Screenshot(t T, name string) {
	t.Helper()
	if dir := os.Getenv("KFERRY_SCREENSHOTS"); dir != "" {
		png := run(t, p, chromedp.FullScreenshot(100))
		Check(t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o644))
	}
}

// Press presses keys in whatever has the focus.
func (p *Page) Press(t T, keys string) {
	t.Helper()
	run(t, p, chromedp.KeyEvent(keys))
}

// Touch taps the middle of the first element that a CSS selector matches.
func (p *Page) Touch(t T, selector string) {
	t.Helper()
	var point input.TouchPoint
	Check(t, json.Unmarshal([]byte(p.Evaluate(t, fmt.Sprintf(`(element => {
		element.scrollIntoView({block: "center"});
		const box = element.getBoundingClientRect();
		return JSON.stringify({x: box.x + box.width / 2, y: box.y + box.height / 2});
	})(document.querySelector(%q))`, selector))), &point))
	for _, touch := range []input.DispatchTouchEventParams{{Type: "touchStart", TouchPoints: []*input.TouchPoint{&point}}, {Type: "touchEnd", TouchPoints: []*input.TouchPoint{}}} {
		_, err := chromedp.Call(p.ctx, input.DispatchTouchEvent, touch)
		Check(t, err)
	}
}

// Reload loads the page again.
func (p *Page) Reload(t T) {
	t.Helper()
	run(t, p, chromedp.Reload())
}

// WaitTrue waits until some JavaScript is true.
func (p *Page) WaitTrue(t T, expression string) {
	t.Helper()
	Until(t, expression, func() bool { return p.Evaluate(t, expression) == "true" })
}
