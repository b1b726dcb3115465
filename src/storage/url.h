#pragma once

#include <string>
#include <string_view>

namespace headway {

// gs://bucket/key or s3://bucket/key.
struct Url {
  std::string scheme, bucket;
  std::string key;  // Without empty or "." parts, and with ".." resolved. Empty for the bucket itself.

  [[nodiscard]] std::string root() const { return scheme + "://" + bucket; }
  [[nodiscard]] std::string text() const { return key.empty() ? root() : root() + "/" + key; }
};

inline bool is_in_bucket(std::string_view path) { return path.starts_with("gs://") || path.starts_with("s3://"); }

// For a path that is_in_bucket(). Throws UserError if the bucket's name cannot be one.
Url parse_url(const std::string& path);

// Throws a UserError that does not repeat `text` if it has a URL with a password. `where` says where that came from.
void refuse_credentials(std::string_view text, const std::string& where);

// Absolute, and without "." and "..".
std::string whole_path(const std::string& path);
// Whether both exist and are one, or are the same URL.
bool is_same_file(const std::string& a, const std::string& b);

}  // namespace headway
