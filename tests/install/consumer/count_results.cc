// Prints the number of results in the first session of the server at argv[1].
#include <sonde/client.h>

#include <iostream>

int main(int, char** argv) {
  const sonde::Client client = sonde::Client::Connect(argv[1]).value();
  std::cout << client.ListSessions({}).value().sessions(0).counts().completed() << "\n";
}
