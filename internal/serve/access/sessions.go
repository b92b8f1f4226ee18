package access

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"slices"
	"time"
)

// How long a session lasts, and a link's code.
const (
	SessionLife = 30 * 24 * time.Hour
	LinkLife    = 10 * time.Minute
)

// mostSessions is for each token. The oldest makes way.
const mostSessions = 200

// seal is the name under which a secret is kept. It cannot be turned into a cookie, and no longer matches once the token is another.
func (k *keys) seal(r role, secret string) string {
	mac := hmac.New(sha256.New, []byte(k.token(r)))
	mac.Write([]byte(secret))
	return hex.EncodeToString(mac.Sum(nil))
}

// newCode gives one that can be swapped for a session with all rights. A restart ends it.
func (k *keys) newCode() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	code := rand.Text()
	k.codes[k.seal(writer, code)] = time.Now().Add(LinkLife)
	return code
}

// redeem reports whether a code is good, which it then is no longer.
func (k *keys) redeem(code string) bool {
	seal := k.seal(writer, code)
	k.mu.Lock()
	defer k.mu.Unlock()
	defer delete(k.codes, seal)
	return time.Now().Before(k.codes[seal])
}

func (k *keys) startSession(r role) (secret string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	secret, all := rand.Text(), k.sessions[r]
	if len(all) >= mostSessions {
		delete(all, slices.MinFunc(slices.Collect(maps.Keys(all)), func(a, b string) int { return all[a].Compare(all[b]) }))
	}
	all[k.seal(r, secret)] = time.Now().Add(SessionLife)
	// On a full disk one must still get in, to see what is wrong.
	if err := k.saveSessions(); err != nil {
		k.log.Warn("a session cannot be stored, and will end when the server stops", "error", err)
	}
	return secret
}

// sessionKey is the half of a session that is no cookie. A browser sends cookies to every port of a host, and keeps a page's storage to its own.
func (k *keys) sessionKey(r role, secret string) string { return k.seal(r, "key of "+secret)[:32] }

func (k *keys) sessionRole(secret string) role {
	for _, r := range roles {
		seal := k.seal(r, secret)
		k.mu.Lock()
		end := k.sessions[r][seal]
		k.mu.Unlock()
		if time.Now().Before(end) {
			return r
		}
	}
	return nobody
}

func (k *keys) endSession(r role, secret string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.sessions[r], k.seal(r, secret))
	if err := k.saveSessions(); err != nil {
		// The file as it is would bring the session back, and removing it needs no space.
		k.log.Warn("the sessions cannot be stored, and will end when the server stops", "error", err, "removal", os.Remove(k.sessionsFile))
	}
}

func (k *keys) saveSessions() error {
	data, _ := json.Marshal(k.sessions) // plain data
	return writePrivate(k.sessionsFile, data)
}

// loadSessions finds none in a file that is missing or damaged: their users sign in again.
func (k *keys) loadSessions() {
	var stored map[role]map[string]time.Time
	data, _ := os.ReadFile(k.sessionsFile)
	_ = json.Unmarshal(data, &stored)
	k.sessions = map[role]map[string]time.Time{}
	for _, r := range roles {
		k.sessions[r] = map[string]time.Time{}
		maps.Copy(k.sessions[r], stored[r])
	}
}
