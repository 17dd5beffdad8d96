// The cases that need a server.

#ifndef SERVER_H
#define SERVER_H

char *server_parent(const char *workflow);
char *server_child(void);
char *server_cancelled(void);

#endif
