"""The API's resources. The service and the SDK share these types, so they cannot drift apart."""
