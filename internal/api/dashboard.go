package api

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed dashboard/*.html dashboard/*.css dashboard/*.js dashboard/*.svg
var dashboard embed.FS

func newDashboard() http.Handler {
	files, _ := fs.Sub(dashboard, "dashboard") // the name is a valid path
	return http.FileServerFS(files)
}
