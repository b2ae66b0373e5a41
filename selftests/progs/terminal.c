// SPDX-License-Identifier: GPL-2.0
/*
 * terminal (hangup | interrupt) FILE COMMAND...: COMMAND leads a session on a new
 * terminal, as under "ssh -t". Once FILE exists, the terminal hangs up or gets Ctrl-C.
 * Exits as a shell would report COMMAND's end.
 */
#include <err.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int master, status;
	pid_t leader;

	if (argc < 4)
		errx(2, "usage: terminal (hangup | interrupt) FILE COMMAND...");
	leader = forkpty(&master, NULL, NULL, NULL);
	if (leader < 0)
		err(2, "cannot make a terminal");
	if (!leader) {
		signal(SIGHUP, SIG_DFL);
		signal(SIGINT, SIG_DFL);
		execvp(argv[3], argv + 3);
		err(127, "%s", argv[3]);
	}

	while (access(argv[2], F_OK))
		usleep(10000);
	if (!strcmp(argv[1], "hangup") ? close(master) : write(master, "\003", 1) != 1)
		err(2, "cannot use the terminal");
	if (waitpid(leader, &status, 0) < 0)
		err(2, "cannot wait for %s", argv[3]);
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
