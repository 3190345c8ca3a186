package account

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClientsOfRotatedCredentialsGoAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		res := &Resolver{clients: map[string]usedClient{}}
		steady := res.withClient(Account{Type: Hetzner})
		for i := range 100 {
			time.Sleep(clientLife / 2)
			res.withClient(Account{Type: AWS, Credentials: Credentials{SessionToken: strconv.Itoa(i)}})
			if res.withClient(Account{Type: Hetzner}).HTTP != steady.HTTP {
				t.Fatal("an account in use got another client")
			}
		}
		if len(res.clients) > 10 {
			t.Errorf("%d clients are kept", len(res.clients))
		}
	})
}
