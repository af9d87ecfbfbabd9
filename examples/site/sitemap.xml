<?xml version="1.0" encoding="utf-8"?>
<!-- A real sitemap has whole URLs. This one has paths, since the port changes. -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
  <url><loc>/</loc></url>
  <url><loc>/plants/</loc></url>
  <url><loc>/guides/</loc></url>
  <url><loc>/blog/</loc></url>
  <url><loc>/gift-cards.html</loc></url>
  <url><loc>/seeds.html</loc></url>
</urlset>
