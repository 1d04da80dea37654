//go:build integration

package action

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

const token = "s3cret-token"

// comment has the fields of both GitHub's and GitLab's.
type comment struct {
	ID     int    `json:"id"`
	Body   string `json:"body"`
	User   author `json:"user"`
	Author author `json:"author"`
}

type author struct {
	ID    int    `json:"id"`
	Login string `json:"login"`
}

var job = author{ID: 7, Login: "github-actions[bot]"}

// forge serves the comments of request 12 of one project, at GitHub's paths and at GitLab's.
type forge struct {
	url      string
	mutex    sync.Mutex
	comments []comment
	readOnly bool
}

func startForge(t *testing.T) *forge {
	f := &forge{}
	mux := http.NewServeMux()
	for _, path := range []string{"/repos/team/shop/issues/12/comments", "/projects/3/merge_requests/12/notes"} {
		mux.HandleFunc("GET "+path, f.list)
		mux.HandleFunc("POST "+path, f.write)
	}
	mux.HandleFunc("PATCH /repos/team/shop/issues/comments/{id}", f.write)
	mux.HandleFunc("PUT /projects/3/merge_requests/12/notes/{id}", f.write)
	mux.HandleFunc("GET /user", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(job) })
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		if r.Header.Get("Authorization") != "Bearer "+token || f.readOnly && r.Method != http.MethodGet {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *forge) add(by author, body string) {
	f.comments = append(f.comments, comment{ID: len(f.comments) + 1, Body: body, User: by, Author: by})
}

func (f *forge) list(w http.ResponseWriter, r *http.Request) {
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	page, _ := strconv.Atoi(r.FormValue("page"))
	all := append([]comment{}, f.comments...)
	_ = json.NewEncoder(w).Encode(all[min(len(all), (page-1)*size):min(len(all), page*size)])
}

func (f *forge) write(w http.ResponseWriter, r *http.Request) {
	var sent comment
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if id, err := strconv.Atoi(r.PathValue("id")); err == nil {
		f.comments[id-1].Body = sent.Body
	} else {
		f.add(job, sent.Body)
	}
}

// posted returns the bodies of the job's own comments.
func (f *forge) posted() (bodies []string) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, c := range f.comments {
		if c.User == job {
			bodies = append(bodies, c.Body)
		}
	}
	return bodies
}
