// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The HTTP server: one thread, which never waits for a client. Clients that stall
 * cannot use up its descriptors or its memory, because the oldest make room. A scrape
 * interrupts the CPUs and shows what every cgroup does, so it rests between two, and
 * the requests that come meanwhile share the next.
 */
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/cli.h"
#include "export.h"

#define DEFAULT_HOST	"127.0.0.1"
#define DEFAULT_PORT	"9476"
#define CONTENT_TYPE	"text/plain; version=0.0.4; charset=utf-8"

#define MAX_CLIENTS	24
/* Those that were sent away close only in the server's next round. */
#define MAX_CLOSING	12
#define MAX_WAITING	(MAX_CLIENTS / 2)
#define MAX_PAGES	4
#define IDLE_SECONDS	30
#define REST_NS		(NSEC_PER_SEC / 2)
#define BLOCK_SIZE	(32 << 10)

/* One scrape, while it is the newest or is being sent. It loses its text to make room. */
struct page {
	struct text text;
	unsigned int users;
	uint64_t made;
};

/* A free slot has no connection. */
struct client {
	struct MHD_Connection *connection;
	uint64_t active;
	bool waiting;		/* suspended until the next scrape */
	bool waited;		/* so the newest scrape was made after it asked */
};

static struct page *pages[MAX_PAGES];
static struct page *newest;
static struct client clients[MAX_CLIENTS];
static unsigned int nr_waiting;
static struct text (*make_text)(void);

static void drop_text(struct page *page)
{
	free(page->text.data);
	page->text.data = NULL;
	for (size_t i = 0; i < MAX_PAGES; i++)
		if (pages[i] == page)
			pages[i] = NULL;
}

static void page_put(void *data)
{
	struct page *page = data;

	if (--page->users)
		return;
	drop_text(page);
	free(page);
}

static uint64_t rest_left(void)
{
	const uint64_t now = cli_now();

	return newest && now < newest->made + REST_NS ? newest->made + REST_NS - now : 0;
}

static void resume_clients(void)
{
	for (struct client *client = clients; client < clients + MAX_CLIENTS; client++) {
		if (!client->waiting)
			continue;
		client->waiting = false;
		client->waited = true;
		client->active = cli_now();
		MHD_resume_connection(client->connection);
	}
	nr_waiting = 0;
}

static void make_page(void)
{
	struct page **slot = pages;

	if (newest)
		page_put(newest);
	for (size_t i = 1; i < MAX_PAGES && *slot; i++)
		if (!pages[i] || pages[i]->made < (*slot)->made)
			slot = &pages[i];
	if (*slot)
		drop_text(*slot);

	newest = cli_allocated(calloc(1, sizeof(*newest)));
	newest->text = make_text();
	newest->made = cli_now();
	newest->users = 1;
	*slot = newest;
	resume_clients();
}

static ssize_t page_read(void *data, uint64_t position, char *buffer, size_t size)
{
	const struct page *page = data;

	if (!page->text.data)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	size = MIN(size, page->text.size - position);
	memcpy(buffer, page->text.data + position, size);
	return size;
}

static struct client *find_client(const struct MHD_Connection *connection)
{
	for (size_t i = 0; i < MAX_CLIENTS; i++)
		if (clients[i].connection == connection)
			return &clients[i];
	return NULL;
}

static struct client *send_oldest_away(void)
{
	struct client *oldest = NULL;

	for (struct client *client = clients; client < clients + MAX_CLIENTS; client++)
		if (!client->waiting && (!oldest || client->active < oldest->active))
			oldest = client;
	shutdown(MHD_get_connection_info(oldest->connection,
					 MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd, SHUT_RDWR);
	return oldest;
}

static void track(void *data __attribute__((unused)), struct MHD_Connection *connection,
		  void **context __attribute__((unused)), enum MHD_ConnectionNotificationCode code)
{
	struct client *client = find_client(connection);

	if (code == MHD_CONNECTION_NOTIFY_STARTED) {
		client = find_client(NULL) ?: send_oldest_away();
		*client = (struct client){ .connection = connection, .active = cli_now() };
	} else if (client) {
		client->connection = NULL;
	}
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned int status,
				     struct MHD_Response *response)
{
	enum MHD_Result result;

	MHD_add_response_header(cli_allocated(response), MHD_HTTP_HEADER_CONTENT_TYPE,
				CONTENT_TYPE);
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result send_hint(struct MHD_Connection *connection, unsigned int status)
{
	static const char hint[] = "pmcx export answers GET /metrics\n";

	return send_response(connection, status,
			     MHD_create_response_from_buffer(strlen(hint), (void *)hint,
							     MHD_RESPMEM_PERSISTENT));
}

/* If too many wait already, it gets the last page, which is younger than REST_NS. */
static enum MHD_Result send_page(struct client *client)
{
	if (!client->waited && !rest_left()) {
		make_page();
	} else if (!client->waited && nr_waiting < MAX_WAITING) {
		client->waiting = true;
		nr_waiting++;
		MHD_suspend_connection(client->connection);
		return MHD_YES;
	}
	client->waited = false;
	client->active = cli_now();
	newest->users++;
	return send_response(client->connection, MHD_HTTP_OK,
			     MHD_create_response_from_callback(newest->text.size, BLOCK_SIZE,
							       page_read, newest, page_put));
}

static enum MHD_Result answer(void *data __attribute__((unused)),
			      struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version __attribute__((unused)),
			      const char *upload __attribute__((unused)), size_t *upload_size,
			      void **seen)
{
	struct client *client = find_client(connection);

	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return send_hint(connection, MHD_HTTP_METHOD_NOT_ALLOWED);
	if (!client || *upload_size)
		return MHD_NO;
	/* An answer to the first call, which has only the headers, would end the connection. */
	if (!*seen) {
		*seen = client;
		return MHD_YES;
	}
	if (strcmp(url, "/metrics") != 0)
		return send_hint(connection, strcmp(url, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK);

	return send_page(client);
}

/* @address is [HOST][:PORT] or PORT, with an IPv6 host in brackets. */
static struct addrinfo *resolve(const char *address)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	char *copy = cli_allocated(strdup(address)), *host = copy, *port = copy, number[8];
	struct addrinfo *found;
	int err;

	if (*host == '[' && strchr(host, ']')) {
		port++;
		host = strsep(&port, "]");
		port = *port == ':' ? port + 1 : *port ? port : NULL;
	} else if (*host && !host[strspn(host, "0123456789")]) {
		host += strlen(host);
	} else if (strchr(host, ':') != strrchr(host, ':')) {
		cli_misuse("an IPv6 address needs brackets, as in [::1]:" DEFAULT_PORT);
	} else {
		host = strsep(&port, ":");
	}
	snprintf(number, sizeof(number), "%u",
		 (unsigned int)cli_number("port", port ?: DEFAULT_PORT, 0, UINT16_MAX));
	err = getaddrinfo(*host ? host : DEFAULT_HOST, number, &hints, &found);
	if (err)
		cli_die("cannot listen on %s: %s", address, gai_strerror(err));
	free(copy);
	return found;
}

int server_listen(const char *address)
{
	struct addrinfo *found = resolve(address = address ?: DEFAULT_HOST ":" DEFAULT_PORT);
	const int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(listener, found->ai_addr, found->ai_addrlen) || listen(listener, SOMAXCONN))
		cli_die("cannot listen on %s: %m; choose another address with --listen", address);
	freeaddrinfo(found);
	return listener;
}

static void announce(int listener)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	struct sockaddr_storage address;
	socklen_t size = sizeof(address);

	if (!getsockname(listener, (struct sockaddr *)&address, &size) &&
	    !getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
			 NI_NUMERICHOST | NI_NUMERICSERV))
		cli_warn(strchr(host, ':') ? "serving http://[%s]:%s/metrics" :
					     "serving http://%s:%s/metrics", host, port);
}

/* In nanoseconds; UINT64_MAX if only a client can give the server work. */
static uint64_t time_to_sleep(struct MHD_Daemon *daemon)
{
	const uint64_t rest = nr_waiting ? rest_left() : UINT64_MAX;
	MHD_UNSIGNED_LONG_LONG ms;

	if (MHD_get_timeout(daemon, &ms) != MHD_YES)
		return rest;
	return MIN(rest, ms * (NSEC_PER_SEC / 1000));
}

/* Until a signal asks it to end. */
void server_run(int listener, struct text (*scrape)(void))
{
	struct pollfd events = { .events = POLLIN };
	struct MHD_Daemon *daemon;

	make_text = scrape;
	signal(SIGPIPE, SIG_IGN);
	cli_catch_signals();
	daemon = MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer,
				  NULL, MHD_OPTION_LISTEN_SOCKET, listener,
				  MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS + MAX_CLOSING,
				  MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
				  MHD_OPTION_NOTIFY_CONNECTION, track, NULL, MHD_OPTION_END);
	if (!daemon)
		cli_die("cannot start the HTTP server: %m");
	events.fd = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
	announce(listener);

	while (!cli_child_interrupted()) {
		struct timespec timeout;

		if (nr_waiting && !rest_left())
			make_page();
		MHD_run(daemon);
		timeout = cli_timespec(time_to_sleep(daemon));
		cli_poll(&events, 1, &timeout);
	}
	/* The library does not stop with suspended connections. */
	resume_clients();
	MHD_stop_daemon(daemon);
}
